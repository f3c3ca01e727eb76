package command

import "testing"

func TestExpr(t *testing.T) {
	for script, want := range map[string]int32{
		`exit $(expr $N % 2)`:        1,
		`exit $(expr 2 + $N \* 4)`:   30,
		`exit $(expr 20 - $N - 3)`:   10,
		`expr $N - 7`:                1,
		`expr $N \> 3 + 3`:           0,
		`expr 1 / 0`:                 -1,
		`expr abc : a`:               -1,
		`expr 1 +`:                   -1,
		`expr 99999 \* 99999 \* 999`: -1,
	} {
		outcome, followed := followPlain([]string{"sh", "-c", script}, []string{"N=7"})
		if followed != (want >= 0) || (followed && outcome.ExitCode != want) {
			t.Errorf("%s: followed %t with code %d, want %d", script, followed, outcome.ExitCode, want)
		}
	}
}
