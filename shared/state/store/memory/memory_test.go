package memory_test

import (
	"testing"

	"github.com/azroll/azroll/shared/state/store/memory"
	"github.com/azroll/azroll/shared/state/store/storetest"
)

func TestConformance(t *testing.T) { storetest.Run(t, memory.New()) }
