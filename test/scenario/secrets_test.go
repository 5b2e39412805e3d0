package scenario

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
)

func (s *story) expectHidden(args []string) error {
	if len(args) != 1 {
		return errUsage
	}
	view, statusErr := s.Observer.Status(s.ctx, s.name)
	events, historyErr := s.Observer.History(s.ctx, s.name)
	shown := json.NewEncoder(s.chapter)
	if err := errors.Join(statusErr, historyErr, shown.Encode(view), shown.Encode(events)); err != nil {
		return err
	}
	return lacks(s.exposed.Bytes(), s.text(args[0]))
}

func (s *story) expectForgotten(args []string) error {
	if len(args) != 1 {
		return errUsage
	}
	for partition := range s.partitions {
		records, err := s.Store.List(s.ctx, partition, "")
		if err != nil {
			return err
		}
		for _, r := range records {
			if err := lacks(r.Value, s.text(args[0])); err != nil {
				return fmt.Errorf("row %s of %s: %w", r.Row, partition, err)
			}
		}
	}
	return nil
}

// lacks looks for a secret as it is, as requests carry it, and as JSON would
// carry those bytes.
func lacks(data, secret []byte) error {
	for range 3 {
		if i := bytes.Index(data, secret); i >= 0 {
			return fmt.Errorf("%w: the secret is in …%s", errUnmet, data[max(0, i-200):i+len(secret)])
		}
		secret = base64.StdEncoding.AppendEncode(nil, secret)
	}
	return nil
}
