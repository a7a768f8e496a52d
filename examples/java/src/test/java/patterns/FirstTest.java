package patterns;

import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.Server;
import inlay.junit.InlayExtension;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(InlayExtension.class)
class FirstTest {
  @Test
  void aCodeExpiresAfterFiveMinutes(Server server) {
    server.call("SET", "code", "4711", "EX", 300); // Or any client, at server.port().
    server.advance(Duration.ofSeconds(301));
    assertTrue(server.call("GET", "code").isNil());
  }
}
