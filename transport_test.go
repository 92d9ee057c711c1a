package pleat_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/fake"
)

func ExampleEngine_Transport() {
	provider := httptest.NewServer(fake.New(fake.Config{Window: 4000}))
	defer provider.Close()

	engine, err := pleat.Open(context.Background(), pleat.Config{Store: ":memory:"})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = engine.Close() }()

	// Give this client to the provider's SDK, as in option.WithHTTPClient(client).
	client := &http.Client{Transport: engine.Transport(pleat.TransportOptions{Budget: 3000})}

	history := []string{`{"role":"user","content":"Count the sheep."}`}
	for i := range 500 {
		history = append(history, fmt.Sprintf(`{"role":"assistant","content":"That is sheep %d."}`, i), `{"role":"user","content":"Go on."}`)
	}
	for _, c := range []*http.Client{provider.Client(), client} {
		body := strings.NewReader(`{"model":"small","messages":[` + strings.Join(history, ",") + `]}`)
		response, err := c.Post(provider.URL+"/v1/chat/completions", "application/json", body)
		if err != nil {
			log.Panic(err)
		}
		_ = response.Body.Close()
		fmt.Printf("%s %q\n", response.Status, response.Header.Get("Pleat-Action"))
	}
	// Output:
	// 400 Bad Request ""
	// 200 OK "refolded"
}
