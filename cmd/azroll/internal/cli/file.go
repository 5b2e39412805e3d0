package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
)

const (
	stdin = "-"
	// maxInput is far above any request or fleet. It stops a wrong path, such as
	// a disk image's, from filling memory.
	maxInput = 64 << 20
)

// loadRequest reads and checks the request in a file, or on standard input.
func (a *app) loadRequest(ctx context.Context, path string) (request.Request, error) {
	data, err := a.read(ctx, path)
	if err != nil {
		return request.Request{}, err
	}
	return parseRequest(displayName(path), data, func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		data, err := readFile(name)
		if cause := errors.Unwrap(err); cause != nil {
			err = fmt.Errorf("%s: %w", name, cause) // The parser says "cannot read".
		}
		return data, err
	})
}

func parseRequest(file string, data []byte, readFile func(string) ([]byte, error)) (request.Request, error) {
	r, err := request.Parser{Tables: kinds.Tables, ReadFile: readFile}.Parse(data)
	found, ok := errors.AsType[request.Problems](err)
	if !ok {
		return r, err
	}
	invalid := invalidFile{unsupported: true}
	for _, p := range found {
		invalid.unsupported = invalid.unsupported && p.Unsupported
		invalid.problems = append(invalid.problems, problem{file, p})
	}
	return r, invalid
}

func (a *app) read(ctx context.Context, path string) ([]byte, error) {
	return interruptible(ctx, func() ([]byte, error) {
		if path == stdin {
			return readAll(displayName(path), a.In)
		}
		return readFile(path)
	})
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer f.Close()
	return readAll(path, f)
}

func readAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return nil, cannotRead(name, err)
	}
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s is larger than %d MB", name, maxInput>>20)
	}
	return data, nil
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}

// interruptible lets Ctrl-C end a read, which a context cannot reach.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value T
		done  = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

func displayName(path string) string {
	if path == stdin {
		return "<stdin>"
	}
	return path
}

// A problem is one fault at one place in a file.
type problem struct {
	File string `json:"file"`
	request.Problem
}

// String has the form that editors and CI systems link to its place.
func (p problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += fmt.Sprintf(":%d:%d", p.Line, max(1, p.Column))
	}
	if p.Field != "" {
		place += ": " + p.Field
	}
	return place + ": " + p.Message
}

// An invalidFile is a request that azroll cannot take.
type invalidFile struct {
	problems []problem
	// unsupported is true if it is well formed, and asks for what azroll cannot do.
	unsupported bool
}

func (e invalidFile) Error() string {
	lines := make([]string, len(e.problems))
	for i, p := range e.problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// requestCommand completes cmd as one whose argument is a request file.
func (a *app) requestCommand(cmd *cobra.Command, run func(ctx context.Context, path string, r request.Request) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(0, "FILE"), completeFile
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := a.loadRequest(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), args[0], r)
	}
	return cmd
}

var completeFile = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
