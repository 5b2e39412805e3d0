package shell

import "testing"

func TestQuote(t *testing.T) {
	tests := []struct{ text, want string }{
		{"/resourceGroups/prod-eu/web_1", "/resourceGroups/prod-eu/web_1"},
		{"", "''"},
		{"prod(eu)", "'prod(eu)'"},
		{"it's $HOME", `'it'\''s $HOME'`},
	}
	for _, test := range tests {
		if got := Quote(test.text); got != test.want {
			t.Errorf("Quote(%q) = %s, want %s", test.text, got, test.want)
		}
	}
}
