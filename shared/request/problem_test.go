package request_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/request"
)

const plainText = "must be base64, but looks like plain text; encode it, or put it in a file and name that with user_data_file"

const hiddenFirstLine = "is saved as UTF-16, or with a byte order mark, which hides its first line from cloud-init and the shell; save it as UTF-8 without the mark"

// mistakes are requests with one mistake, and the one message for it.
var mistakes = []struct{ text, want string }{
	// The file.
	{"# nothing\n", "the request is empty; it needs at least a name and a target"},
	{"[1]", "line 1: a request is keys and values, such as name and target, but this is a list"},
	{head + "---\n" + head, "line 4: a second document starts here; put each request in a file of its own"},
	{head + "# caf\xe9", "line 3: the text is not valid UTF-8; save it as UTF-8"},
	{head + "set:\n  sku: a\n  tags: {}\n instances: 2\n# end\n", "line 6: not valid YAML: check the indentation and the quotes"},
	{head + "set:\n\tsku: a", "line 4: not valid YAML: indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"},
	{head + "set: {sku: a\n", "line 3: not valid YAML: did not find expected ',' or '}'"},
	{"name: a: b\nx: 1", "line 1: not valid YAML: check the indentation, and put a value that holds a colon in quotes"},
	{head + "set: *x\n# end", "line 3: not valid YAML: this alias has no anchor above it; put a value that starts with * in quotes"},
	{head + "set: !Ref x", "line 3: YAML tags are not supported; put a value that starts with ! in quotes"},
	{head + "set: {sku: {{ size }}}", "line 3: a key must be text; is this a {{ placeholder }} that was not filled in?"},
	{head + "set: {<<: a}", "line 3: << merges keys and values, but this is a single value"},
	{"{\n\"a\": 1\n\"b\": 2\n}", "line 3: not valid JSON: check the commas, quotes and brackets up to here"},
	{"{\"name\": \"a\",\n\"target\": \"" + target + "\",\n\"name\": \"b\"}", "line 3: name: duplicate key; it is also on line 1"},

	// Keys.
	{"name: a", "target: missing; give the resource ID of what to change"},
	{"name:\ntarget: " + target, "line 1: name: missing; give the rollout a name, such as web-january"},
	{"name: a\ntraget: x\nset: {sku: a}", "line 2: traget: unknown key; did you mean target?"},
	{head + "set:\nsku: a", "line 4: sku: unknown key here; sku belongs under set"},
	{head + "canary: 2", "line 3: canary: unknown key here; canary belongs under strategy"},
	{head + "set: {strategy: {}}", "line 3: set.strategy: unknown key here; strategy belongs at the top level"},
	{head + "set:\n  source_image_reference:\n  version: 1", "line 5: set.version: unknown key here; version belongs under set.source_image_reference"},
	{head + "set: {source_image_reference.version: 1}", "line 3: set.source_image_reference.version: a dot does not nest keys; write version under set.source_image_reference"},
	{head + "set: {userData: aGk=}", "line 3: set.userData: unknown key; did you mean user_data?"},
	{head + "set: {sku:a}", "line 3: set.sku: needs a space after the colon"},
	{poolHead + "set: {os: {colour: 1}}", "line 3: set.os.colour: unknown key; the keys here are disk"},

	// Values.
	{"name: a b\ntarget: " + target, "line 1: name: must be 1 to 63 letters, digits, dots, underscores and hyphens, starting with a letter or digit"},
	{"name: a\ntarget: " + target + "/x\nset: {sku: a}", `line 2: target: the ID should end at "web", but goes on with "/x"`},
	{head + "action: upgrade", "line 3: action: must be one of update, create, delete, restore"},
	{head + "set:", "line 3: set: has no value; give it one, or remove the key"},
	{head + "set: [sku]", "line 3: set: must be keys and values, but is a list"},
	{head + "set: {sku: [a]}", "line 3: set.sku: must be text on one line, but is a list"},
	{head + "set: {sku: ''}", "line 3: set.sku: is empty"},
	{head + "set: {sku: null}", "line 3: set.sku: cannot be cleared; remove the key to leave it as it is"},
	{head + "set: {instances: 1001}", "line 3: set.instances: must be a whole number from 0 to 1000"},
	{head + "set: {instances: -1}", "line 3: set.instances: must be a whole number from 0 to 1000"},
	{head + "set: {instances: 2.5}", "line 3: set.instances: must be a whole number from 0 to 1000"},
	{head + "set: {instances: 1.000}", "line 3: set.instances: ends in .000, which may stand for a thousand or for a decimal point; write it without the dot"},
	{poolHead + "set: {mode: root}", "line 3: set.mode: must be one of System, User"},
	{head + "set: {source_image_reference: [{}, {}]}", "line 3: set.source_image_reference: takes one block, but this is a list of 2"},
	{head + "set:\n  source_image_reference: {offer: a, sku: b}\n  source_image_id: " + image,
		"line 4: set.source_image_reference.offer: cannot be set beside source_image_id, on line 5; keep one"},

	// Base64 and files.
	{head + "set:\n  user_data:", "line 4: set.user_data: has no value; give it one, or write null to clear it"},
	{head + "set: {user_data: ''}", "line 3: set.user_data: is empty; to clear it, write user_data: null"},
	{head + "set:\n  user_data: |\n    #!/bin/sh\n    reboot", "line 4: set.user_data: " + plainText},
	{head + "set:\n  user_data:\n    #cloud-config\n    packages: [git]", "line 4: set.user_data: " + plainText},
	{head + "set: {user_data: apt update now}", "line 3: set.user_data: " + plainText},
	{head + "set: {user_data: aGk}", "line 3: set.user_data: is not valid base64: its length or = padding is wrong; if it is plain text, put it in a file and name that with user_data_file"},
	{head + "set: {custom_data: config/cloudinit}", "line 3: set.custom_data: must be base64, but looks like the name of a file; to send a file, name it with custom_data_file, or if it is base64, put it in quotes"},
	{head + "set: {user_data: /etc/shop/Init01}", "line 3: set.user_data: must be base64, but looks like the name of a file; to send a file, name it with user_data_file, or if it is base64, put it in quotes"},
	{head + "set: {custom_data_file: utf16.yaml}", "line 3: set.custom_data_file: " + hiddenFirstLine},
	{head + "set: {custom_data_file: marked.sh}", "line 3: set.custom_data_file: " + hiddenFirstLine},
	{head + "set: {custom_data: //4jACEA}", "line 3: set.custom_data: " + hiddenFirstLine},
	{head + "set: {user_data: {key_vault_secret_id: x}}", "line 3: set.user_data: is not a secret, so it cannot come from Key Vault"},
	{head + "set:\n  user_data: aGk=\n  user_data_file: init.yaml", "line 5: set.user_data_file: cannot be given beside user_data, on line 4; keep one"},
	{head + "set: {user_data_file: gone.sh}", "line 3: set.user_data_file: cannot read the file: open gone.sh: file does not exist"},
	{head + "set: {user_data_file: empty.txt}", "line 3: set.user_data_file: is empty; to clear it, write user_data: null"},
	{head + "set: {user_data_file: big.bin}", "line 3: set.user_data_file: is 65537 bytes before encoding, over Azure's limit of 65536"},

	// Tags.
	{head + "set:\n  tags:\n    team: a\n    Team: b", "line 6: set.tags.Team: duplicate key; it is also on line 5, and Azure ignores letter case here"},
	{head + "set: {tags: {a/b: c}}", `line 3: set.tags: a key has one of <>%&\?/, which Azure does not allow`},
	{head + "set: {tags: {'': c}}", "line 3: set.tags: a key is empty"},
	{head + "set: {tags: {a: }}", `line 3: set.tags: a key has no value; write "" for an empty one, or null to remove it`},
	{head + "set: {tags: {a: " + strings.Repeat("é", 257) + "}}", "line 3: set.tags.a: the value is over Azure's limit of 256 characters"},
	{head + "set: {tags: {" + strings.Repeat("k", 513) + ": a}}", "line 3: set.tags: a key is over Azure's limit of 512 characters"},
	{head + "set: {tags: {" + numbered("k%d: a,", 51) + "}}", "line 3: set.tags: has 51 entries, over Azure's limit of 50"},
	{head + "set: {tags: {AZROLL: manage}}", "line 3: set.tags.AZROLL: azroll and azroll-* tags belong to the target's owner; a request cannot set or clear them"},
	{head + "set: {tags: {azroll-window: null}}", "line 3: set.tags.azroll-window: azroll and azroll-* tags belong to the target's owner; a request cannot set or clear them"},

	// Strategy.
	{head + "strategy: {max_unavailable: 0%}", "line 3: strategy.max_unavailable: with max_unavailable and max_surge both 0, no instance could ever change; raise one"},
	{head + "strategy: {max_unavailable: 0, max_surge: 101%}", "line 3: strategy.max_surge: must be a count, such as 3, or a percentage up to 100%, such as 20%"},
	{head + "strategy: {min_healthy_time: 10m}", "line 3: strategy.min_healthy_time: health_timeout (10m) must be longer than min_healthy_time (10m), or every instance would fail"},
	{head + "strategy: {min_healthy_time: 20m, health_timeout: 30}", "line 3: strategy.health_timeout: must be a duration with its unit, such as 30s, 10m or 2h"},
	{head + "strategy: {cross_zone: maybe}", "line 3: strategy.cross_zone: must be true or false"},
	{head + "strategy: {max_disruption: reboot}", "line 3: strategy.max_disruption: must be one of none, update, restart, reimage, replace"},
}

func numbered(format string, n int) string {
	var s strings.Builder
	for i := range n {
		fmt.Fprintf(&s, format, i)
	}
	return s.String()
}

func TestOneMistakeOneMessage(t *testing.T) {
	for _, c := range mistakes {
		t.Run(c.want, func(t *testing.T) {
			if ps := problems(t, c.text); ps.Error() != c.want || ps.Unsupported() {
				t.Errorf("got %v", ps)
			}
		})
	}
}

func TestUnsupported(t *testing.T) {
	const no = ": this version of azroll does not support "
	for text, want := range map[string]string{
		strings.Replace(head, "MachineScaleSets", "Machines", 1) + "set: {size: a}": "line 2: target" + no + "targets of type Microsoft.Compute/virtualMachines",
	} {
		if ps := problems(t, text); ps.Error() != want || !ps.Unsupported() {
			t.Errorf("got %#v, want %s", ps, want)
		}
	}
}

func TestProblemsComeInOrderWithTheirPlaces(t *testing.T) {
	for _, text := range []string{
		head + "strategy:\n  canary: x\nset:\n    sku: []",
		`{"name": "a",` + "\n" + `"target": "` + target + "\",\n\"strategy\": {\n  \"canary\": \"x\"},\n\"set\": {\n    \"sku\": []}}",
	} {
		var got string
		for _, p := range problems(t, text) {
			got += fmt.Sprintf("%d:%d %s;", p.Line, p.Column, p.Field)
		}
		if got != "4:3 strategy.canary;6:5 set.sku;" {
			t.Errorf("got %s", got)
		}
	}
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 25 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const deep = "nested beyond the limit of 32 levels"
	for _, c := range []struct{ text, want string }{
		{head + "#" + strings.Repeat("x", request.MaxSize), "over the limit of 1 MiB"},
		{strings.Repeat("[", 40) + strings.Repeat("]", 40), deep},
		{strings.Repeat("[", 20_000), deep},
		{"a: &a [*a]", deep},
		{"a: &a {<<: *a}", deep},
		{laughs, "over the limit of 100000 values, counting what aliases repeat"},
		{"a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 10) + "]", "beyond the limit of 4 MiB"},
		{head + numbered("k%d: 1\n", 1000), "\nand 950 more"},
	} {
		if got := problems(t, c.text).Error(); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %.200s, want %s", got, c.want)
		}
	}
}

func TestSecretsAreNeverEchoed(t *testing.T) {
	const secret = "hunter22x"
	for _, set := range []string{
		"{custom_data: @}", "{custom_data:@}", "{custom_data @=}", "{custom_data: aGk=,@}", "{custom_data: [@]}", "{custom_data: {@: a, @: b}}",
		"{custom_data: *@ }", "{custom_data: !@ a}", "{custom_data: !!@ a}", "{custom_data: '@}", `{custom_data: "\@"}`,
		"{custom_dta: @}", "{custom_data: @, custom_data: @}", "{custom_data_file: @}", "{custom_data_file: '#!/bin/sh @.'}",
		"custom_data=@", "\n  instances: 3\n    custom_data:@", "\n  source_image_id: a\n    custom_data:@", "\n  custom_data: |\n  @",
	} {
		if got := problems(t, head+"set: "+strings.ReplaceAll(set, "@", secret)).Error(); strings.Contains(got, secret) {
			t.Errorf("%s: %s", set, got)
		}
	}
}
