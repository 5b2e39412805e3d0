package request

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/resource"
)

var typeForm = form[resource.Type]{
	what: "scale_set, vm or node_pool, or the Resource Manager type of one",
	parse: func(text string) (resource.Type, error) {
		text = strings.TrimSpace(text)
		for _, t := range resource.Types() {
			if strings.EqualFold(text, t.ShortName()) || strings.EqualFold(text, string(t)) {
				return t, nil
			}
		}
		return "", errForm
	},
	schema: func() schema {
		var long, short []string
		for _, t := range resource.Types() {
			long = append(long, string(t))
			short = append(short, t.ShortName())
		}
		slices.Sort(short)
		s := enumSchema(append(long, short...))
		s.Examples = short
		return s
	}(),
}

var subscriptionForm = matching(wordForm, field.Like(`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`,
	"a subscription's GUID; `az account show --query id` prints yours"))

// selectKeys describes the keys under select.
func selectKeys() keys[Selector] {
	return keys[Selector]{
		listKey("subscriptions", "The subscriptions to look in.", subscriptionForm, func(s *Selector) *[]string { return &s.Subscriptions }).
			notEmpty().required("missing; list the subscriptions to look in"),
		listKey("resource_groups", "Only targets in one of these resource groups.", wordForm, func(s *Selector) *[]string { return &s.ResourceGroups }).notEmpty(),
		listKey("locations", "Only targets in one of these regions.", wordForm, func(s *Selector) *[]string { return &s.Locations }).notEmpty(),
		listKey("type", "Only targets of these types. If omitted, the types that have every field of set, and scale sets if there is no set.",
			typeForm, func(s *Selector) *[]resource.Type { return &s.Types }).notEmpty(),
		{
			name: "tags", doc: "Only targets that have all of these tags, with these values.",
			schema: schema{Type: []string{"object"}, AdditionalProperties: wordForm.schema},
			read:   readSelectedTags, write: func(s Selector) any { return s.Tags },
		},
	}
}

// notEmpty refuses an empty list. In a selector it would match everything,
// which a script that found nothing to list does not mean.
func (k key[T]) notEmpty() key[T] {
	read := k.read
	k.read = func(b *binder, e entry, into *T) {
		if e.value.kind == listNode && len(e.value.items) == 0 {
			b.fail(e, "is empty; list at least one")
		}
		read(b, e, into)
	}
	return k
}

func readSelectedTags(b *binder, e entry, s *Selector) {
	for _, tag := range b.entries(e, strings.ToLower) {
		if err := (mapReader{}).checkKey(tag.key); err != nil {
			b.fail(shown(tag), "%v", err)
		} else if value, ok := wordForm.read(b, labelled(tag)); ok {
			if s.Tags == nil {
				s.Tags = map[string]string{}
			}
			s.Tags[tag.key] = value
		}
	}
}
