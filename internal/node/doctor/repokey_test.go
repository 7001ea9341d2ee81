package doctor

import (
	"bytes"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func TestAKeyLastsAsLongAsItsSigningSubkeys(t *testing.T) {
	key := func(primarySigned bool, subkeyDays ...uint32) func(*machine) {
		return func(m *machine) {
			config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }}
			entity, err := openpgp.NewEntity("archive", "", "", config)
			m.must(err)
			for _, days := range subkeyDays {
				config.KeyLifetimeSecs = days * 86400
				m.must(entity.AddSigningSubkey(config))
			}
			var public, list bytes.Buffer
			m.must(entity.Serialize(&public))
			m.add("/usr/share/keyrings/doca.gpg", public.String())
			m.write("/etc/apt/sources.list.d/a.list", "deb [signed-by=/usr/share/keyrings/doca.gpg] file:/srv/repo ./")
			if primarySigned {
				w, err := clearsign.Encode(&list, entity.PrivateKey, config)
				m.must(err)
				m.must(w.Close())
				m.write("/var/lib/apt/lists/_srv_repo_._InRelease", list.String())
			}
		}
	}
	testVerdicts(t, adapterNode, []verdict{
		{"expired", key(false, 364), want("fail packages: expired on 2026-12-31")},
		{"expiring", key(false, 400), want("warn packages: expires on 2027-02-05")},
		{"replaced", key(false, 364, 0), want("ok packages: valid")},
		{"the primary key took over", key(true, 364), want("ok packages: valid")},
	})
}
