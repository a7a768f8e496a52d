import pytest
import redis


@pytest.mark.inlay(tls_test_certificates=True)
def test_tls(inlay_server):
    tls = inlay_server.tls
    db = redis.from_url(
        tls.url, ssl_ca_certs=tls.ca_file, ssl_certfile=tls.cert_file, ssl_keyfile=tls.key_file
    )
    assert db.ping()
