package scaleset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

// CheckFields returns why Azure would not take changes to a set that exists.
// after is the model that they make of it.
func CheckFields(changes []field.Change, after []byte) error {
	if err := Fields.Check(changes); err != nil {
		return err
	}
	changed := func(name string) bool {
		return slices.ContainsFunc(changes, func(c field.Change) bool { return Fields.Must(c.Field).In(name) })
	}
	value := func(name string) gjson.Result { return gjson.ParseBytes(Fields.Must(name).Read(after)) }
	userAssigned := strings.Contains(value("identity.type").Str, "UserAssigned")
	ids := len(value("identity.identity_ids").Array()) > 0
	switch {
	case changed("single_placement_group") && value("single_placement_group").Bool():
		return errors.New("single_placement_group only goes from true to false; leave it out, or create a new scale set")
	case changed("identity") && userAssigned && !ids:
		return errors.New("an identity.type with UserAssigned needs identity.identity_ids")
	case changed("identity") && !userAssigned && ids:
		return errors.New("identity.identity_ids needs an identity.type with UserAssigned; give that, or identity_ids: []")
	}
	for _, disk := range value("data_disk").Array() {
		if changed("data_disk") && disk.Get("create_option").Str == "Empty" && disk.Get("disk_size_gb").Type == gjson.Null {
			return fmt.Errorf("data_disk[%d] starts empty, so it needs disk_size_gb", disk.Get("lun").Int())
		}
	}
	return nil
}
