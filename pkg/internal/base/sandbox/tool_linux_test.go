package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// runTool is the program of the tests' containers. It prints a result or an error.
func runTool(command string, args []string) {
	switch command {
	case "wait":
		waitForSIGTERM()
	case "exit":
		code, _ := strconv.Atoi(args[0])
		os.Exit(code)
	case "spawn":
		child := exec.Command(tool, "wait")
		child.Stdout = os.Stdout
		report(child.Run())
	case "work":
		memory := []byte(strings.Repeat("x", 64<<20))
		for usage := (unix.Rusage{}); time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) < 100*time.Millisecond; {
			_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
		}
		if len(args) == 0 {
			waitForSIGTERM()
		}
		runtime.KeepAlive(memory)
	case "identity":
		host, _ := os.Hostname()
		dir, _ := os.Getwd()
		fmt.Println(os.Getuid(), os.Getgid(), host, dir, os.Environ())
	case "cat":
		content, err := os.ReadFile(args[0])
		show(string(content), err)
	case "readlink":
		show(os.Readlink(args[0]))
	case "ls":
		fmt.Println(list(args[0]))
	case "write":
		report(os.WriteFile(args[0], []byte(args[1]), 0o644))
	case "remove":
		report(os.Remove(args[0]))
	case "lock":
		report(os.Chmod(args[0], 0))
	case "processes":
		fmt.Println(strings.Join(commandLines(), ", "))
	case "line":
		var line string
		_, _ = fmt.Scanln(&line)
		_, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
		fmt.Printf("read %s, terminal %t\n", line, err == nil)
	case "call":
		report(systemCall(args[0]))
	case "serve":
		listener, err := net.Listen("tcp", ":80")
		if err != nil {
			report(err)
			return
		}
		go tellPeers(listener)
		waitForSIGTERM()
	case "dial":
		show(readAll(net.Dial("tcp", args[0])))
	case "ask":
		show(ask(net.Dial("udp", args[0])))
	case "links":
		links, _ := net.Interfaces()
		for _, link := range links {
			if link.Flags&net.FlagUp != 0 {
				fmt.Print(link.Name, " ")
			}
		}
	case "daemon":
		report(runAsDaemon(args[0]))
	}
}

func report(err error) { show("ok", err) }

func show(result string, err error) {
	if err != nil {
		result = err.Error()
	}
	fmt.Println(result)
}

func waitForSIGTERM() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM)
	fmt.Println("ready")
	<-signals
	os.Exit(7)
}

func list(dir string) string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// commandLines are those of the other live processes.
func commandLines() (lines []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); len(line) > 0 && path != fmt.Sprintf("/proc/%d/cmdline", os.Getpid()) {
			lines = append(lines, strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " ")))
		}
	}
	return lines
}

func systemCall(name string) (err error) {
	switch name {
	case "remount":
		return unix.Mount("", "/data", "", unix.MS_REMOUNT|unix.MS_BIND, "")
	case "setattr":
		return unix.MountSetattr(unix.AT_FDCWD, "/data", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	case "unmount":
		return unix.Unmount("/data", unix.MNT_DETACH)
	case "unshare":
		return unix.Unshare(unix.CLONE_NEWUSER)
	case "keyctl":
		_, err = unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
	case "vsock":
		_, err = unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0)
	case "ping":
		_, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP)
	case "raw":
		_, err = unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP)
	case "chmod-null":
		return unix.Chmod("/dev/null", 0o666)
	case "chmod-stdin":
		return unix.Fchmod(0, 0o666)
	case "switch-user":
		return cmp.Or(os.Chown("/tmp", 101, 101), unix.Setgroups([]int{101}), unix.Setgid(101), unix.Setuid(101))
	default:
		return unix.ENOSYS
	}
	return err
}

// tellPeers answers each connection with the address that it came from.
func tellPeers(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		_, _ = io.WriteString(conn, host)
		_ = conn.Close()
	}
}

func readAll(conn net.Conn, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	content, err := io.ReadAll(conn)
	return string(content), err
}

func ask(conn net.Conn, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.Write([]byte("question")); err != nil {
		return "", err
	}
	answer := make([]byte, 100)
	n, err := conn.Read(answer)
	return string(answer[:n]), err
}

// runAsDaemon runs a container that shares this process's stdout.
func runAsDaemon(dir string) error {
	s, err := Start(context.Background(), Options{Dir: dir, Log: os.Stdout})
	if err != nil {
		return err
	}
	pod, err := s.NewPod(PodSpec{ShareProcesses: true})
	if err != nil {
		return err
	}
	container, err := pod.Run(withTool(ContainerSpec{Command: Command{Stdout: os.Stdout}}, "spawn"))
	if err != nil {
		return err
	}
	<-container.Done()
	return s.Close()
}
