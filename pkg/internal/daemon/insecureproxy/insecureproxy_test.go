package insecureproxy

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
)

func TestGuard(t *testing.T) {
	const loopback, open = "127.0.0.1:8080", "0.0.0.0:8080"
	for name, test := range map[string]struct {
		bound, host, header, value string
		want                       int
	}{
		"by address":             {bound: loopback, host: "127.0.0.1:8080", want: http.StatusOK},
		"by IPv6 address":        {bound: "[::1]:8080", host: "[::1]:8080", want: http.StatusOK},
		"as localhost":           {bound: loopback, host: "LocalHost:8080", want: http.StatusOK},
		"by a name of its own":   {bound: loopback, host: "mine.test", want: http.StatusOK},
		"by another name":        {bound: loopback, host: "other.test:8080", want: http.StatusForbidden},
		"by any name when open":  {bound: open, host: "other.test:8080", want: http.StatusOK},
		"its own page":           {loopback, loopback, "Origin", "http://" + loopback, http.StatusOK},
		"another page":           {open, loopback, "Origin", "http://other.test", http.StatusForbidden},
		"an allowed page":        {loopback, loopback, "Origin", "http://ui.test:3000", http.StatusOK},
		"a similar page":         {loopback, loopback, "Origin", "http://ui.test.other.test:3000", http.StatusForbidden},
		"allowed, by a bad name": {loopback, "other.test:8080", "Origin", "http://ui.test:3000", http.StatusForbidden},
		"a sandboxed page":       {loopback, loopback, "Origin", "null", http.StatusForbidden},
		"a link on a page":       {loopback, loopback, "Sec-Fetch-Site", "cross-site", http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(http.MethodGet, "/api", nil), httptest.NewRecorder()
			request.Host = test.host
			request.Header.Set(test.header, test.value)
			if test.value == "http://ui.test:3000" {
				request.Header.Set("Sec-Fetch-Site", "cross-site")
			}
			passed := false
			origins := []*regexp.Regexp{regexp.MustCompile(`//ui\.test(:|$)`), regexp.MustCompile(`^$`)}
			policy{Address: test.bound, Names: []string{"mine.test"}, Origins: origins}.guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })).ServeHTTP(response, request)
			if response.Code != test.want || passed != (test.want == http.StatusOK) {
				t.Errorf("got %d and passed = %t, want %d", response.Code, passed, test.want)
			}
		})
	}
}
