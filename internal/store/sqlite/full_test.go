package sqlite

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
)

// secret is a message of about 30 KB.
func secret(n int) string { return fmt.Sprint(n, strings.Repeat("<secret 1>", 3000)) }

func TestForgetOnADiskThatTheStoreFilled(t *testing.T) {
	for name, oneConversation := range map[string]bool{"many conversations": false, "one": true} {
		t.Run(name, func(t *testing.T) {
			ctx, path := t.Context(), storetest.NewDisk(t, "8m").Path("pleat.db")
			serving := openFixture(t, path)
			var tip store.History
			for n, err := 0, error(nil); !errors.Is(err, store.ErrFull); n++ {
				serving.OK(err)
				batch := storetest.Extend(tip, n, secret(n))
				if err = serving.Store.Commit(ctx, batch); oneConversation {
					tip = batch.Histories[0]
				}
			}
			serving.Is(serving.Store.Ping(ctx), store.ErrFull)

			f := openFixture(t, path)
			listed := f.Conversations()
			f.Equal(f.Forget(listed...).Conversations, len(listed))
			f.Equal(markersIn(f, path), map[string]bool{})
			serving.OK(serving.Store.Ping(ctx))
			serving.Say(store.History{}, 0, secret(0))
			wantWhole(serving, path)
		})
	}
}

func TestForgetOnADiskThatOthersFilled(t *testing.T) {
	for name, reserveBytes := range map[string]int64{"at once": maxReserveBytes, "in parts": 400 << 10} {
		t.Run(name, func(t *testing.T) {
			disk := storetest.NewDisk(t, "8m")
			path := disk.Path("pleat.db")
			f := openFixture(t, path)
			opening := f.Say(store.History{}, 0, secret(-1))
			const branches = 40
			for n := range branches {
				f.Say(opening, n, secret(n))
			}
			f.OK(f.Store.Close())
			f.OK(os.Truncate(path+reserveSuffix, min(reserveBytes, sizeOf(path+reserveSuffix))))
			disk.Fill()

			f = openFixture(t, path)
			disk.Fill()
			f.Equal(f.Forget(f.Conversations()...), store.Forgotten{Conversations: branches, Messages: branches + 1})
			f.Equal(markersIn(f, path), map[string]bool{})
		})
	}
}

func TestPingFailsOnceOthersFillTheDisk(t *testing.T) {
	disk := storetest.NewDisk(t, "2m")
	path := disk.Path("pleat.db")
	f := openFixture(t, path)
	f.OK(f.Store.Ping(t.Context()))
	awaitEmptyLog(f, path)
	disk.Fill()
	f.Is(f.Store.Ping(t.Context()), store.ErrFull)
}
