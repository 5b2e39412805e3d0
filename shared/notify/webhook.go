package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/azure"
)

// The formats that a webhook may take.
const (
	cloudEvents = "cloudevents"
	slack       = "slack"
	teams       = "teams"
)

const (
	// mostWebhooks keeps an event's deliveries within one commit.
	mostWebhooks = 10
	// postTimeout bounds how long a slow webhook occupies a worker.
	postTimeout = 10 * time.Second
)

var (
	client = azure.Network(nil)
	// joined finds a second webhook where it would pass for part of the first's URL.
	joined = regexp.MustCompile(`[,;](cloudevents|slack|teams)=`)
)

// A Webhook is somewhere to post events. Its URL is a secret, which it never
// prints or returns.
type Webhook struct {
	format string
	// url is a function, since fmt prints even the unexported fields of a struct.
	url func() string
}

// String returns the webhook's format.
func (w Webhook) String() string { return w.format }

// Parse reads webhooks written as FORMAT=URL, with white space between them. Its
// errors name a webhook by its place, and quote nothing.
func Parse(list string) ([]Webhook, error) {
	var hooks []Webhook
	for i, entry := range strings.Fields(list) {
		format, address, _ := strings.Cut(entry, "=")
		u, err := url.Parse(address)
		switch {
		case i == mostWebhooks:
			return nil, fmt.Errorf("at most %d webhooks may be set", mostWebhooks)
		case format != cloudEvents && format != slack && format != teams:
			return nil, fmt.Errorf("webhook %d must begin with cloudevents=, slack= or teams=", i+1)
		case joined.MatchString(address):
			return nil, fmt.Errorf("webhook %d runs into the next; put a space between them", i+1)
		case err != nil || u.Hostname() == "" || !azure.Secure(u):
			return nil, fmt.Errorf("webhook %d needs an https URL, or http on loopback", i+1)
		}
		hooks = append(hooks, Webhook{format: format, url: func() string { return address }})
	}
	return hooks, nil
}

// Post makes one attempt to deliver an event, and follows no redirect. If it
// fails, wait is how long the webhook has asked to be left alone.
func (w Webhook) Post(ctx context.Context, e Event) (wait time.Duration, err error) {
	body, contentType, err := w.encode(e)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url(), bytes.NewReader(body))
	if err != nil {
		return 0, withoutURL(err)
	}
	req.Header.Set("Content-Type", contentType+"; charset=utf-8")
	req.Header.Set("User-Agent", "azroll")
	resp, err := client.Do(req)
	if err != nil {
		return 0, withoutURL(err)
	}
	_ = resp.Body.Close() // It goes unread, since it may repeat the URL.
	if resp.StatusCode/100 == 2 {
		return 0, nil
	}
	return azure.Reply{Header: resp.Header}.RetryAfter(), fmt.Errorf("it answered %d", resp.StatusCode)
}

func (w Webhook) encode(e Event) (body []byte, contentType string, err error) {
	contentType = "application/json"
	switch w.format {
	case slack:
		body, err = json.Marshal(asSlack(e))
	case teams:
		body, err = json.Marshal(asTeams(e))
	default:
		contentType = "application/cloudevents+json"
		body, err = json.Marshal(asCloudEvent(e))
	}
	return body, contentType, err
}

// withoutURL says why a call failed in fixed words, since net/http's errors quote the URL.
func withoutURL(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("it did not answer in time")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host name was not resolved")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its certificate is not trusted")
	}
	return errors.New("the connection failed")
}
