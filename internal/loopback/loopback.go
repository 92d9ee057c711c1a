// Package loopback keeps web pages away from a server on this machine.
package loopback

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// FromWebPage reports whether a browser sent the request for a page of another
// origin. Node's fetch sends Sec-Fetch-Mode too, but neither of these.
func FromWebPage(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

// IsHost reports whether a host, with or without a port, can only be this machine.
func IsHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
