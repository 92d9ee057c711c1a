package bounded

import "math"

func resourceLimit() uint64 { return math.MaxUint64 }
