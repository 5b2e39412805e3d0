package table

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// propertySize is the most that a binary property holds.
const propertySize = 64 << 10

// A head describes the entity that has a record's own key.
type head struct {
	ETag azcore.ETag
	// Stamp is unique to the write that made the record.
	Stamp string
	// Parts counts the record's entities, this one included.
	Parts int
}

// version includes the way to the further parts, so that a write can remove
// them without reading first.
func (h head) version() store.Version {
	if h.Parts <= 1 {
		return store.Version(h.ETag)
	}
	return store.Version(fmt.Sprintf("%s %s %d", h.ETag, h.Stamp, h.Parts))
}

func parseVersion(v store.Version) head {
	etag, rest, _ := strings.Cut(string(v), " ")
	stamp, count, _ := strings.Cut(rest, " ")
	parts, _ := strconv.Atoi(count) // A record of one part has no count.
	return head{ETag: azcore.ETag(etag), Stamp: stamp, Parts: parts}
}

// furtherRows returns the keys of the parts after the first. They sort after
// every record, so that no listing meets them.
func (h head) furtherRows() []string {
	var rows []string
	for i := 1; i < h.Parts; i++ {
		rows = append(rows, fmt.Sprintf("%s%s.%d", limits.AfterKeys, h.Stamp, i))
	}
	return rows
}

// An entity is a record's head, or a further part of its value.
type entity struct {
	head
	RowKey string
	data   []byte
}

func dataProperty(i int) string { return fmt.Sprintf("Data%02d", i) }

func (e entity) marshal(partition string) ([]byte, error) {
	properties := map[string]any{"Stamp": e.Stamp, "Parts": e.Parts}
	for i, chunk := range slices.Collect(slices.Chunk(e.data, propertySize)) {
		properties[dataProperty(i)] = aztables.EDMBinary(chunk)
	}
	return json.Marshal(aztables.EDMEntity{
		Entity:     aztables.Entity{PartitionKey: partition, RowKey: e.RowKey},
		Properties: properties,
	})
}

func parseEntity(doc gjson.Result) (e entity, err error) {
	properties := doc.Map()
	e.RowKey = properties["RowKey"].Str
	e.head = head{ETag: azcore.ETag(properties["odata.etag"].Str), Stamp: properties["Stamp"].Str, Parts: int(properties["Parts"].Int())}
	for i := 0; ; i++ {
		chunk, ok := properties[dataProperty(i)]
		if !ok {
			return e, nil
		}
		if e.data, err = base64.StdEncoding.AppendDecode(e.data, []byte(chunk.String())); err != nil {
			return entity{}, fmt.Errorf("row %s, property %s: %w", e.RowKey, dataProperty(i), err)
		}
	}
}
