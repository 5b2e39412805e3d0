package notify

import (
	"cmp"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
)

// mostText keeps a field within Slack's limits even if all of it needs escaping.
const mostText = 390

func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// A cloudEvent is CloudEvents 1.0 in its structured JSON form.
type cloudEvent struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Subject     string    `json:"subject,omitempty"`
	Time        time.Time `json:"time"`
	ContentType string    `json:"datacontenttype"`
	Data        Data      `json:"data"`
}

func asCloudEvent(e Event) cloudEvent {
	return cloudEvent{
		SpecVersion: "1.0", ID: e.ID, Source: "/azroll", Type: "azroll." + string(e.Kind),
		Subject: cmp.Or(e.Data.Rollout, e.Data.Target), Time: e.Time.UTC(), ContentType: "application/json", Data: e.Data,
	}
}

type (
	slackMessage struct {
		// Text is what a phone's notification shows.
		Text        string       `json:"text"`
		Markdown    bool         `json:"mrkdwn"`
		UnfurlLinks bool         `json:"unfurl_links"`
		Blocks      []slackBlock `json:"blocks"`
	}
	slackBlock struct {
		Type     string      `json:"type"`
		Text     slackText   `json:"text,omitzero"`
		Elements []slackText `json:"elements,omitempty"`
	}
	slackText struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Emoji bool   `json:"emoji"`
	}
)

// slackEscaper covers the characters with which Slack writes links and mentions.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// asSlack uses plain text throughout, since Slack's markdown has no escapes.
func asSlack(e Event) slackMessage {
	const mostInHeader = 150
	plain := func(text string) slackText {
		return slackText{Type: "plain_text", Text: slackEscaper.Replace(clip(text, mostText))}
	}
	title := plain(e.title())
	title.Text = clip(title.Text, mostInHeader)
	return slackMessage{Text: title.Text, Blocks: []slackBlock{
		{Type: "header", Text: title},
		{Type: "section", Text: plain(cmp.Or(e.Data.Message, e.title()))}, // Slack refuses an empty one.
		{Type: "context", Elements: []slackText{plain(e.footer())}},
	}}
}

type (
	teamsMessage struct {
		Type        string            `json:"type"`
		Attachments []teamsAttachment `json:"attachments"`
	}
	teamsAttachment struct {
		ContentType string `json:"contentType"`
		// ContentURL is null, as in the webhook's published examples.
		ContentURL *string `json:"contentUrl"`
		Content    card    `json:"content"`
	}
	card struct {
		Schema  string      `json:"$schema"`
		Type    string      `json:"type"`
		Version string      `json:"version"`
		Body    []cardBlock `json:"body"`
	}
	cardBlock struct {
		Type    string    `json:"type"`
		Inlines []textRun `json:"inlines"`
	}
	textRun struct {
		Type   string `json:"type"`
		Text   string `json:"text"`
		Weight string `json:"weight,omitempty"`
		Color  string `json:"color,omitempty"`
		Subtle bool   `json:"isSubtle,omitempty"`
	}
)

// cardEscaper breaks, with a space of no width, a card's {{DATE()}} functions and
// whatever Teams might take for a tag, such as <at>.
var cardEscaper = strings.NewReplacer("{", "{\u200b", "<", "<\u200b")

// asTeams uses text runs, the one element of an Adaptive Card that reads no markdown.
func asTeams(e Event) teamsMessage {
	content := card{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	for _, run := range []textRun{{Text: e.title(), Weight: "Bolder", Color: e.color()}, {Text: e.Data.Message}, {Text: e.footer(), Subtle: true}} {
		if run.Text == "" {
			continue
		}
		run.Type = "TextRun"
		run.Text = cardEscaper.Replace(clip(run.Text, mostText))
		content.Body = append(content.Body, cardBlock{Type: "RichTextBlock", Inlines: []textRun{run}})
	}
	return teamsMessage{Type: "message", Attachments: []teamsAttachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: content}}}
}

func (e Event) color() string {
	switch {
	case e.Kind == Started:
		return "Default"
	case e.Kind != Ended:
		return "Warning"
	case e.Data.State == scheduler.Succeeded:
		return "Good"
	}
	return "Attention"
}
