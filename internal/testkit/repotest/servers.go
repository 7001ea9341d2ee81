package repotest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"mofedeb/internal/testkit/testenv"
)

// Bucket is the bucket that S3 makes. Anyone may read it.
const Bucket = "apt"

// S3 starts SeaweedFS on loopback, points this process's AWS_* variables at it, and returns its URL.
func S3(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "weed")
	dir := memoryDir(t)
	Check(t, os.WriteFile(dir+"/s3.json", []byte(`{"identities": [
{"name": "anonymous", "actions": ["Read"]},
{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test-secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}`), 0o600))
	args := []string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + dir, "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0", "-filer.localSocket=" + dir + "/f",
		"-s3", "-s3.config=" + dir + "/s3.json", "-s3.port.iceberg=0", "-s3.localSocket=" + dir + "/s",
	}
	ports := freePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	url, filer := fmt.Sprintf("http://127.0.0.1:%d", ports[0]), fmt.Sprintf("http://127.0.0.1:%d", ports[6])
	await := start(t, dir, "weed", args...)
	await(http.MethodPost, filer+"/buckets/"+Bucket+"/")
	await(http.MethodGet, url+"/status")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_SESSION_TOKEN": "", "AWS_REGION": "us-east-1",
		"AWS_ENDPOINT_URL_S3": url, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_CONFIG_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	return url
}

// Registry starts Debian's docker-registry on loopback, with a login that this process is given, and returns its URL.
func Registry(t *testing.T) string {
	t.Helper()
	testenv.Need(t, "docker-registry")
	dir := memoryDir(t)
	address := fmt.Sprint("127.0.0.1:", freePorts(t, 1)[0])
	hash, err := bcrypt.GenerateFromPassword([]byte("test-secret"), bcrypt.MinCost)
	Check(t, err)
	Check(t, os.WriteFile(dir+"/htpasswd", append([]byte("test:"), hash...), 0o600))
	Check(t, os.WriteFile(dir+"/config.yml", fmt.Appendf(nil, `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %[1]s/data}}
auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}
http: {addr: %[2]q, secret: test, relativeurls: true}
`, dir, address), 0o600))
	start(t, dir, "docker-registry", "serve", dir+"/config.yml")(http.MethodGet, "http://"+address+"/")
	LogIn(t, address)
	return "http://" + address
}

// LogIn does what docker login would for Registry's user at address, and forgets other logins.
func LogIn(t *testing.T, address string) {
	dir := t.TempDir()
	Check(t, os.WriteFile(dir+"/config.json", fmt.Appendf(nil, `{"auths": {%q: {"username": "test", "password": "test-secret"}}}`, address), 0o600))
	t.Setenv("DOCKER_CONFIG", dir)
}

func freePorts(t testing.TB, count int) []int {
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Check(t, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// start runs a server until the test ends. The function that it returns repeats a request until it succeeds.
func start(t testing.TB, dir, program string, args ...string) (await func(method, url string)) {
	log, err := os.Create(filepath.Join(dir, "log"))
	Check(t, err)
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return func(method, url string) {
		t.Helper()
		for range 1200 {
			request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
			Check(t, err)
			if response, err := http.DefaultClient.Do(request); err == nil {
				if response.Body.Close(); response.StatusCode < 300 {
					return
				}
			}
			time.Sleep(100 * time.Millisecond)
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not come up:\n%s", program, output)
	}
}
