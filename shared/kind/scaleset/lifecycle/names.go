package lifecycle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Each rule here returns what a value breaks, or "".

var (
	setName       = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9_])?$`)
	windowsPrefix = regexp.MustCompile(`^[A-Za-z0-9-]+$`)
	linuxPrefix   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9-])?$`)
	digits        = regexp.MustCompile(`^\d+$`)
)

// The limits. Azure appends six characters to a prefix, to make a computer name
// of at most 64 on Linux and 15 on Windows.
const (
	longestName          = 64
	longestLinuxPrefix   = 58
	longestWindowsPrefix = 9

	notInUsername = `\/"[]:|<>+=;,?*@&`
)

// reservedUsernames are those that Azure refuses on either system.
var reservedUsernames = strings.Fields(`1 123 a actuser adm admin admin1 admin2 administrator aspnet backup console david
	guest john owner root server sql support support_388945a0 sys test test1 test2 test3 user user1 user2 user3 user4 user5`)

// commonPasswords meet the other rules, but Azure refuses them.
var commonPasswords = strings.Fields(`abc@123 P@$$w0rd P@ssw0rd P@ssword123 Pa$$word pass@word1 Password! Password1 Password22 iloveyou!`)

func nameRule(name string) string {
	switch {
	case len(name) > longestName:
		return fmt.Sprintf("a scale set's name has at most %d characters", longestName)
	case !setName.MatchString(name):
		return "a scale set's name has only letters, digits, '.', '_' and '-', starts with a letter or digit, and does not end in '.' or '-'"
	case digits.MatchString(name):
		return "a scale set's name cannot be all digits"
	}
	return ""
}

func prefixRule(prefix string, windows bool) string {
	switch n := utf8.RuneCountInString(prefix); {
	case windows && (n == 0 || n > longestWindowsPrefix):
		return fmt.Sprintf("computer_name_prefix has 1 to %d characters on Windows", longestWindowsPrefix)
	case windows && (!windowsPrefix.MatchString(prefix) || digits.MatchString(prefix)):
		return "computer_name_prefix has only letters, digits and '-' on Windows, and is not all digits"
	case n == 0 || n > longestLinuxPrefix:
		return fmt.Sprintf("computer_name_prefix has 1 to %d characters on Linux", longestLinuxPrefix)
	case !windows && !linuxPrefix.MatchString(prefix):
		return "computer_name_prefix has only letters, digits, '.' and '-' on Linux, starts with a letter or digit, and does not end in '.'"
	}
	return ""
}

func usernameRule(name string, windows bool) string {
	longest := 64
	system := "Linux"
	if windows {
		longest = 20
		system = "Windows"
	}
	switch n := utf8.RuneCountInString(name); {
	case n == 0 || n > longest:
		return fmt.Sprintf("admin_username has 1 to %d characters on %s", longest, system)
	case slices.Contains(reservedUsernames, strings.ToLower(name)):
		return fmt.Sprintf("admin_username cannot be %q, which Azure reserves", name)
	case strings.ContainsAny(name, notInUsername) || strings.HasSuffix(name, "."):
		return "admin_username has none of " + notInUsername + ", and does not end in '.'"
	}
	return ""
}

// passwordRule never quotes the password.
func passwordRule(password string, windows bool) string {
	shortest := 6
	longest := 72
	system := "Linux"
	if windows {
		shortest = 8
		longest = 123
		system = "Windows"
	}
	special := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	classes := 0
	for _, class := range []func(rune) bool{unicode.IsLower, unicode.IsUpper, unicode.IsDigit, special} {
		if strings.ContainsFunc(password, class) {
			classes++
		}
	}
	switch n := utf8.RuneCountInString(password); {
	case n < shortest || n > longest:
		return fmt.Sprintf("admin_password has %d to %d characters on %s", shortest, longest, system)
	case strings.ContainsFunc(password, unicode.IsControl):
		return "admin_password has no control character, such as a final newline"
	case classes < 3:
		return "admin_password needs three of: a lower-case letter, an upper-case letter, a digit and a special character"
	case slices.Contains(commonPasswords, password):
		return "admin_password is one of the common passwords that Azure refuses"
	}
	return ""
}

func keyRule(key string) string {
	if !strings.HasPrefix(key, "ssh-rsa ") && !strings.HasPrefix(key, "ssh-ed25519 ") {
		return "each admin_ssh_key must be an RSA or Ed25519 key"
	}
	return ""
}
