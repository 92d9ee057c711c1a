package stores

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Locate returns a store's location as another process can be told it: a path
// that holds in any folder and for any home, or a URL without its passwords.
func Locate(location string) (string, error) {
	if location == Memory {
		return location, nil
	}
	if !notPath.MatchString(location) {
		path, err := filePath(location)
		if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	address, err := url.Parse(strings.TrimSpace(location))
	if err != nil || !strings.Contains(location, "://") {
		return "", errLocation
	}
	if address.User != nil {
		address.User = url.User(address.User.Username())
	}
	query := address.Query()
	query.Del("password")
	query.Del("sslpassword")
	address.RawQuery = query.Encode()
	return address.String(), nil
}
