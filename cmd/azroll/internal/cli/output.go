package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/service"
)

// terminal returns the file behind a stream, if that is a terminal.
func terminal[Stream any](stream Stream) (*os.File, bool) {
	f, ok := any(stream).(*os.File)
	return f, ok && term.IsTerminal(int(f.Fd()))
}

// screen describes w without sending it a query.
func (a *app) screen(w io.Writer) render.Screen {
	f, ok := terminal(w)
	if !ok || a.Getenv("TERM") == "dumb" {
		return render.Screen{}
	}
	width, height, _ := term.GetSize(int(f.Fd()))
	return render.Screen{Width: cmp.Or(width, 80), Height: cmp.Or(height, 24), Colour: a.Getenv("NO_COLOR") == ""}
}

// progress is the stream for all that comes before a command's result.
func (a *app) progress() io.Writer {
	if a.format == jsonFormat {
		return a.Err
	}
	return a.Out
}

// tell writes to the progress stream.
func (a *app) tell(draw func(render.Screen) string) {
	fmt.Fprint(a.progress(), draw(a.screen(a.progress())))
}

// say writes a paragraph to the progress stream.
func (a *app) say(format string, args ...any) {
	a.tell(func(s render.Screen) string { return s.Paragraph(fmt.Sprintf(format, args...)) })
}

func (a *app) skipLine() { fmt.Fprintln(a.progress()) }

// result writes a command's one result: the document, or its drawing.
func (a *app) result(document any, draw func(render.Screen) string) error {
	if a.format == jsonFormat {
		return a.printJSON(document)
	}
	_, err := io.WriteString(a.Out, draw(a.screen(a.Out)))
	return err
}

// conclude makes a rollout the command's result, and its state the exit code.
func (a *app) conclude(r service.Rollout) error {
	r.Targets = orEmpty(r.Targets)
	return cmp.Or(a.result(r, func(s render.Screen) string { return s.Rollout(r) }), outcome(r.State))
}

func (a *app) printJSON(document any) error {
	var encoded, out bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// The encoder escapes only the controls below a space.
	for _, r := range encoded.String() {
		if r > ' ' && render.Unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err := out.WriteTo(a.Out)
	return err
}

// orEmpty makes a list that JSON shows as [] and never as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
