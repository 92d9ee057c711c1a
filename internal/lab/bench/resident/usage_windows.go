package resident

import (
	"os"
	"time"
)

// On Windows a row has the child's CPU time, and no other figure for resources.

func livePeakRSS(int) RSS { return RSS{} }

func finalPeakRSS(*os.ProcessState) RSS { return RSS{} }

func ownUsage() (cpu time.Duration, peak RSS) { return 0, RSS{} }
