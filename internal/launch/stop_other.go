//go:build !linux && !darwin

package launch

import "os"

func followStops(*os.Process) (end func()) { return func() {} }
