package inventory

import (
	"context"
	"errors"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/kind/machine"
)

const (
	// imagesPerPage bounds the lookups of one page. It is read again for the rest.
	imagesPerPage = 25
	// unknownVersion stands for a lookup that failed, and may not next time.
	unknownVersion = "?"
)

var errMoreImages = errors.New("more images to look up")

// floatingImage returns the image of a scale set that follows its newest
// version, and the key of its line and region. For any other, the key is empty.
func (e entry) floatingImage() (image machine.Image, key string) {
	reference := e.row["properties"].Get("virtualMachineProfile.storageProfile.imageReference")
	if image = machine.ParseImage(reference); !reference.IsObject() || !image.Floats() {
		return image, ""
	}
	return image, e.Location + " " + image.Line()
}

// lookUpImages adds to latest the floating images that it lacks.
func (g *graph) lookUpImages(ctx context.Context, entries []entry, latest map[string]string) error {
	left := imagesPerPage
	for _, e := range entries {
		image, key := e.floatingImage()
		if _, known := latest[key]; known || key == "" {
			continue
		}
		if left--; left < 0 {
			return errMoreImages
		}
		version, err := preflight.Latest(ctx, g.azure, e.ID, e.Location, image)
		switch {
		case azure.Throttle(err) != nil:
			return err
		case err != nil && !azure.Is(err, http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound):
			zerolog.Ctx(ctx).Warn().Err(err).Stringer("image", image).Msg("the newest version of an image could not be read")
			version = unknownVersion
		}
		latest[key] = version
	}
	return nil
}
