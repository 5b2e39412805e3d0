package machine

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

// An Image is an image reference.
type Image struct {
	Publisher, Offer, SKU string
	// ID is a managed image or a gallery image, without any version.
	ID string
	// Version is empty for a managed image, which has none.
	Version string
	// Exact is the version on a machine's disk, where Azure shows it.
	Exact string
}

// Latest is the version of an image that follows its newest one.
const Latest = "latest"

// ParseImage reads an imageReference.
func ParseImage(doc gjson.Result) Image {
	var i Image
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "publisher":
			i.Publisher = value.Str
		case "offer":
			i.Offer = value.Str
		case "sku":
			i.SKU = value.Str
		case "version":
			i.Version = strings.ToLower(value.Str)
		case "exactVersion":
			i.Exact = value.Str
		case ownID, sharedID, communityID:
			i.ID = cmp.Or(value.Str, i.ID)
		}
		return true
	})
	if lower := strings.ToLower(i.ID); strings.Contains(lower, "galleries/") {
		i.Version = Latest
		if at := strings.LastIndex(lower, "/versions/"); at >= 0 {
			i.ID = i.ID[:at]
			i.Version = lower[at+len("/versions/"):]
		}
	}
	return i
}

// Line names the image without its version, in lower case.
func (i Image) Line() string {
	if i.ID != "" {
		return strings.ToLower(i.ID)
	}
	return strings.ToLower(i.Publisher + ":" + i.Offer + ":" + i.SKU)
}

// Shared reports whether the image is in a directly shared or a community
// gallery, whose IDs are not resource IDs.
func (i Image) Shared() bool { return idProperty(i.ID) != ownID }

// An imageReference has a property for each kind of ID, and takes only one.
const (
	ownID       = "id"
	sharedID    = "sharedGalleryImageId"
	communityID = "communityGalleryImageId"
)

func idProperty(id string) string {
	id = strings.ToLower(id)
	switch {
	case strings.HasPrefix(id, "/sharedgalleries/"):
		return sharedID
	case strings.HasPrefix(id, "/communitygalleries/"):
		return communityID
	}
	return ownID
}

// ImageID converts source_image_id to and from the whole imageReference. A PATCH
// merges that, so an ID of another kind is written as null.
var ImageID = &field.Conversion{
	FromAzure: func(held gjson.Result) json.RawMessage {
		if id := cmp.Or(held.Get(ownID).Str, held.Get(sharedID).Str, held.Get(communityID).Str); id != "" {
			return field.Quote(id)
		}
		return null
	},
	ToAzure: func(id, held gjson.Result) json.RawMessage {
		reference := []byte(held.Raw)
		for _, property := range []string{ownID, sharedID, communityID} {
			if id.Str != "" && property == idProperty(id.Str) {
				reference = field.Put(reference, property, field.Quote(id.Str))
			} else if held.Get(property).Exists() {
				reference = field.Put(reference, property, null)
			}
		}
		return reference
	},
}

var null = json.RawMessage("null")

// Floats reports whether the image follows its newest version.
func (i Image) Floats() bool { return i.Version == Latest }

// OnDisk returns the version that a machine runs, or "" if Azure does not say.
func (i Image) OnDisk() string {
	if i.Exact != "" || i.Floats() {
		return i.Exact
	}
	return i.Version
}

func (i Image) String() string {
	name := i.Offer + " " + i.SKU
	if i.ID != "" {
		name = i.ID[strings.LastIndex(i.ID, "/")+1:]
	}
	return strings.TrimSpace(name + " " + i.Version)
}

// Newest returns the highest of some dotted versions, or "" if there are none.
func Newest(versions []string) string {
	if len(versions) == 0 {
		return ""
	}
	return slices.MaxFunc(versions, func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
}

func numbers(version string) []int {
	var parts []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}
