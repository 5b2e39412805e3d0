package request_test

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

const wrapped = `user_data="aGVsbG8sIHdvcmxkLCBoZWxsbw=="`

// samples are valid requests and their settings.
var samples = []struct{ name, text, want string }{
	{"no set", head, ""},
	{"null set", head + "set: ~\nstrategy: null", ""},
	{"empty set", head + "set: {}\nstrategy:\n  # canary: 2\n", ""},
	{"schema and action", head + "$schema: ./azroll.json\naction: Update", ""},
	{"document markers", "---\n" + head + "...\n---\n# nothing\n", ""},
	{"table order", head + "set: {tags: {b: x, a: y}, instances: 3, sku: D4}", `sku="D4" instances=3 tags.a="y" tags.b="x"`},
	{"version as typed", head + "set: {source_image_reference: {version: 1.10}}", `source_image_reference.version="1.10"`},
	{"tags as typed", head + "set: {tags: {a: no, b: 007, c: 2027-01-02, d: 1e3, e: True, f: 'null', g: ''}}",
		`tags.a="no" tags.b="007" tags.c="2027-01-02" tags.d="1e3" tags.e="True" tags.f="null" tags.g=""`},
	{"leading zero is not octal", head + "set: {instances: 010}", "instances=10"},
	{"quoted number", head + `set: {instances: "3"}`, "instances=3"},
	{"clearing", head + "set: {user_data: null, tags: {old: ~}}", "user_data=null tags.old=null"},
	{"clearing a map", head + "set: {tags: null}", "tags=null"},
	{"clearing a block", poolHead + "set: {os: null}", "os.disk.encrypted=null os.disk.size=null"},
	{"Terraform's blocks", head + "set: {source_image_reference: [{sku: gen2}]}\nstrategy: [{canary: 2}]", `source_image_reference.sku="gen2"`},
	{"Terraform's absent block", head + "set: {source_image_reference: [], source_image_id: " + image + "/}", `source_image_id="` + image + `"`},
	{"null for what is replaced", head + "set: {source_image_id: null, source_image_reference: {sku: a}}", `source_image_reference.sku="a"`},
	{"literal base64", head + "set:\n  user_data: |\n    aGVsbG8s\n    IHdvcmxkLCBoZWxsbw==\n", wrapped},
	{"folded base64", head + "set:\n  user_data: >\n    aGVsbG8sIHdvcmxk\n    LCBoZWxsbw==\n", wrapped},
	{"spare bits", head + "set: {user_data: aGl=}", `user_data="aGk="`},
	{"a file's bytes as they are", head + "set: {custom_data_file: init.yaml}", `custom_data="77u/YQ0K/w=="`},
	{"anchors and merges", head + "set:\n  source_image_reference: &i {offer: &o a, sku: b}\n  tags: {<<: [*i, {offer: z, x: *o}], sku: own}",
		`source_image_reference.offer="a" source_image_reference.sku="b" tags.offer="a" tags.sku="own" tags.x="a"`},
	{"other types", poolHead + "set: {note: ' a ', mode: user, os: {disk: [{encrypted: yes, size: 4096}]}, labels: {a/b.c: x, A/B.C: y, azroll: z}}",
		`note=" a " mode="User" os.disk.encrypted=true os.disk.size=4096 labels.A/B.C="y" labels.a/b.c="x" labels.azroll="z"`},
	{"JSON that YAML refuses", "\t{\n\t\"name\"\n:\t\"web\",\"target\":\"" + strings.ReplaceAll(target, "/", `\/`) +
		`","set":{"instances":3.0,"tags":{"a":"\ud83d\ude00","b":1.10,"c":false}}}`, `instances=3 tags.a="😀" tags.b="1.10" tags.c="false"`},
}

func TestSamples(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return s
		}
	}
	for saved, save := range map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":      func(s string) string { return "\ufeff" + s },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	} {
		for _, c := range samples {
			t.Run(saved+"/"+c.name, func(t *testing.T) {
				if got := settings(parse(t, save(c.text))); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		}
	}
}

func TestDefaults(t *testing.T) {
	r := parse(t, head)
	if r.Name != "web" || r.Target.String() != target || !r.Roll || !reflect.DeepEqual(r.Strategy, request.DefaultStrategy()) {
		t.Errorf("got %+v", r)
	}
}

const fullStrategy = head + `roll_instances_when_required: false
strategy: {max_unavailable: 0, max_surge: 10%, canary: 0, cross_zone: true, min_healthy_time: 0,
  health_timeout: 1h 30m, max_failures: 2, on_failure: Pause, max_disruption: none,
  drain: AKS, drain_timeout: 1h, force: yes, delete_emptydir_data: true}`

func TestStrategy(t *testing.T) {
	r := parse(t, fullStrategy)
	want := request.Strategy{
		MaxSurge: request.Amount{N: 10, Percent: true}, CrossZone: true, HealthTimeout: request.Duration(90 * time.Minute),
		MaxFailures: 2, OnFailure: request.Pause, MaxDisruption: new(field.None),
		Drain: request.ByAKS, DrainTimeout: request.Duration(time.Hour), Force: true, DeleteEmptyDirData: true,
	}
	if diff := cmp.Diff(want, r.Strategy); diff != "" || r.Roll {
		t.Errorf("roll %v, strategy:\n%s", r.Roll, diff)
	}
}

func TestWith(t *testing.T) {
	want := request.DefaultStrategy()
	want.MaxUnavailable, want.Canary = request.Amount{N: 3}, 5
	start := request.DefaultStrategy()
	start.Canary = 5
	if got, err := start.With([]string{"max_unavailable = 3"}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := start.With([]string{"canary=5", "canary=2"}); err != nil || got.Canary != 2 {
		t.Errorf("want the last value of a key to hold, got %d, %v", got.Canary, err)
	}
	for changes, want := range map[string]string{
		"canary":            `strategy: "canary" is not KEY=VALUE, such as max_unavailable=10%`,
		"canary=":           "strategy.canary: must be a whole number, 0 or more",
		"canry=2":           "strategy.canry: unknown key; did you mean canary?",
		"window=x":          `strategy.window: "x" is not days, hours and a time zone, such as Mon-Fri 22:00-06:00 Europe/Berlin`,
		"drain_timeout=0":   "strategy.drain_timeout: must be more than 0, or no node could drain",
		"health_timeout=5s": "strategy.health_timeout: health_timeout (5s) must be longer than min_healthy_time (30s), or every instance would fail",
	} {
		if _, err := start.With(strings.Split(changes, ",")); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", changes, err, want)
		}
	}
}

func TestBase64LimitIsOnDecodedBytes(t *testing.T) {
	text := func(n int) string {
		return head + "set: {user_data: " + base64.StdEncoding.EncodeToString(make([]byte, n)) + "}"
	}
	parse(t, text(64<<10))
	const want = "line 3: set.user_data: is 65537 bytes before encoding, over Azure's limit of 65536"
	if got := problems(t, text(64<<10+1)).Error(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFilesNeedAReader(t *testing.T) {
	_, err := request.Parser{Tables: parser.Tables}.Parse([]byte(head + "set: {user_data_file: init.yaml}"))
	if err == nil || err.Error() != "line 3: set.user_data_file: only the CLI reads files; here, give user_data as base64" {
		t.Errorf("got %v", err)
	}
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"name: 007\nnonsense: 1": "007", `{"name": "a.b_c-d"}`: "a.b_c-d",
		"name: -a": "", "name: a\nname: b": "", "name: null": "", "name: [a]": "", "name: a\n]": "", "": "",
	} {
		if got := request.Name([]byte(text)); got != want {
			t.Errorf("Name(%q) = %q, want %q", text, got, want)
		}
	}
	long := strings.Repeat("a", 63)
	for name, valid := range map[string]bool{long: true, "9": true, long + "a": false, "": false, ".a": false, "a/b": false, "a\n": false, "é": false} {
		if err := request.CheckName(name); (err == nil) != valid {
			t.Errorf("CheckName(%q) = %v", name, err)
		}
	}
}

func TestInlineSecrets(t *testing.T) {
	for set, want := range map[string][]string{
		"{user_data: aGk=}": nil, "{custom_data: aGk=}": {"custom_data"}, "{custom_data_file: init.yaml}": {"custom_data"},
	} {
		if got := parse(t, head+"set: "+set).InlineSecrets(parser.Tables); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", set, got)
		}
	}
}
