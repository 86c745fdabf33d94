package harness

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const shownLogBytes = 6000

// Process is a program that the harness started. It is killed at clean-up, and
// its output is shown if the test failed.
type Process struct {
	command *exec.Cmd
	exited  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// StartProcess runs a program with nothing in its environment but PATH and env.
func StartProcess(t T, env []string, path string, args ...string) *Process {
	t.Helper()
	p := &Process{command: exec.Command(path, args...), exited: make(chan struct{})}
	p.command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, env...)
	p.command.Stdout, p.command.Stderr = p, p
	p.command.WaitDelay = time.Second
	// Pdeathsig leaves nothing behind when a test binary panics or times out.
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	Must(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // The exit status is read from ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		output := p.Output()
		if _, report, raced := strings.Cut(output, "WARNING: DATA RACE"); raced {
			t.Errorf("%s has a data race:%s", filepath.Base(path), report[:min(len(report), shownLogBytes)])
		} else if t.Failed() && !isControlPlane(path) {
			t.Logf("output of %s:\n%s", filepath.Base(path), tail(output))
		}
	})
	return p
}

func isControlPlane(path string) bool {
	return filepath.Base(path) == "etcd" || filepath.Base(path) == "kube-apiserver"
}

func tail(output string) string { return output[max(0, len(output)-shownLogBytes):] }

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output returns standard output and error so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// WaitForOutput waits until the process has printed text.
func (p *Process) WaitForOutput(t T, text string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%q in the output", text), func() error {
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("not printed yet")
		}
		return nil
	})
}

// PID returns the process ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Running tells whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Kill is kill -9, and waits for the exit.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate sends SIGTERM, and returns the exit status.
func (p *Process) Terminate(t T) int {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait(t)
}

// Wait returns the exit status.
func (p *Process) Wait(t T) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		Must(t, fmt.Errorf("%s did not exit", p.command.Path))
	}
	return p.command.ProcessState.ExitCode()
}

// FreeAddress returns an unused loopback address, which no other test gets until this one ends. Its
// port is below the kernel's ephemeral range, so no outgoing connection takes it meanwhile.
func FreeAddress(t T) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 11000+rand.N(21000))
		// The UDP port of the same number is a claim that the tests of other packages see too.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { Must(t, claim.Close()) })
		if canListen(address) {
			return address
		}
	}
	Must(t, fmt.Errorf("found no free port on loopback"))
	return ""
}

func canListen(address string) bool {
	// A child that another test forks meanwhile would keep the port open until it runs its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}
