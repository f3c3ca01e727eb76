package sandbox

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// Each call to the supervisor has a socket pair of its own, one end of which the caller sends over
// the control socket. It carries a request and a reply, and for a process a second reply at its exit.

type operation int

const (
	opSetUp operation = iota
	opSocket
	opNewPod
	opSetConnected
	opClosePod
	opRun
	opExec
	opSignal
	opUsage
)

type request struct {
	Operation operation
	// Pod and Process are the IDs of earlier replies. Pod 0 is the router.
	Pod, Process uint64

	Dir                string
	Family, SocketType int
	PodSpec            PodSpec
	Connected          bool
	Container          containerSetup
	Program            program
	Signal             Signal
}

// containerSetup is a ContainerSpec without its command.
type containerSetup struct {
	Root         string
	ReadOnlyRoot bool
	Mounts       []Mount
	User, Group  uint32
}

// program is a Command without its files.
type program struct {
	Args, Env     []string
	Dir           string
	Terminal      bool
	Width, Height uint16
	// Streams has the descriptor number for each file that comes with the request.
	Streams []int
}

type reply struct {
	Error string
	ID    uint64
	Exit  Exit
	Usage Usage
}

// maxFiles is the most that a message carries: a program's three streams.
const maxFiles = 3

func send[T request | reply](conn *net.UnixConn, message T, files ...*os.File) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(message); err != nil {
		return err
	}
	if err := writeWithFiles(conn, binary.BigEndian.AppendUint32(nil, uint32(body.Len())), files...); err != nil {
		return err
	}
	_, err := conn.Write(body.Bytes())
	return err
}

func receive[T request | reply](conn *net.UnixConn) (message T, files []*os.File, err error) {
	var size [4]byte
	if files, err = readWithFiles(conn, size[:]); err != nil {
		return message, nil, err
	}
	body := io.LimitReader(conn, int64(binary.BigEndian.Uint32(size[:])))
	if err := gob.NewDecoder(body).Decode(&message); err != nil {
		closeAll(files...)
		return message, nil, err
	}
	return message, files, nil
}

func writeWithFiles(conn *net.UnixConn, data []byte, files ...*os.File) error {
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix(data, rights, nil)
	return err
}

var errTooManyFiles = errors.New("too many open files: raise the limit with ulimit -n")

func readWithFiles(conn *net.UnixConn, data []byte) ([]*os.File, error) {
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsLen, flags, _, err := conn.ReadMsgUnix(data, rights)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:rightsLen])
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "sandbox"))
		}
	}
	if _, err = io.ReadFull(conn, data[n:]); err == nil && flags&syscall.MSG_CTRUNC != 0 {
		err = errTooManyFiles
	}
	if err != nil {
		closeAll(files...)
		return nil, err
	}
	return files, nil
}

// unixConn takes over file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer closeAll(file)
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	if unix, ok := conn.(*net.UnixConn); ok {
		return unix, nil
	}
	_ = conn.Close()
	return nil, errors.New("not a Unix socket")
}

// closeAll closes files that have nothing to flush. Any of them may be nil.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
