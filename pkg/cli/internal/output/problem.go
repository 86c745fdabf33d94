package output

import (
	"errors"
	"fmt"
	"strings"
)

// Problem is an error that comes with its remedy.
type Problem struct {
	Message string
	Details []string
	Next    []Step
}

// Problemf formats a Problem's message.
func Problemf(format string, args ...any) *Problem {
	return &Problem{Message: fmt.Sprintf(format, args...)}
}

// Try adds commands that may help.
func (p *Problem) Try(steps ...Step) *Problem {
	p.Next = append(p.Next, steps...)
	return p
}

// Because adds a list of causes.
func (p *Problem) Because(details ...string) *Problem {
	p.Details = append(p.Details, details...)
	return p
}

func (p *Problem) Error() string {
	return strings.Join(append([]string{p.Message}, p.Details...), " ")
}

// Error prints err, with its remedy if it is a Problem.
func (p *Printer) Error(err error) {
	problem, explained := errors.AsType[*Problem](err)
	if !explained {
		problem = &Problem{Message: err.Error()}
	}
	p.Say(Bad, "error: %s", problem.Message)
	for _, detail := range problem.Details {
		p.Item("%s", detail)
	}
	p.Next(problem.Next...)
}
