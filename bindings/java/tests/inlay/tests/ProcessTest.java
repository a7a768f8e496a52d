package inlay.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.Server;
import inlay.StartException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTest {
  /** Ends with a server open and calls under way. */
  static class Program {
    public static void main(String[] args) {
      try {
        Server server = Server.start();
        daemon(() -> server.call("BLPOP", "jobs", 0));
        daemon(() -> server.call("EVAL", "return redis.call('INCR', 'n')", 0));
        server.waitForBlocked(1);
      } catch (StartException failure) {
        System.out.print(failure.getMessage());
      }
      if (args[0].equals("exit")) System.exit(0);
    }

    private static void daemon(Runnable step) {
      var thread =
          new Thread(
              () -> {
                while (true) step.run();
              });
      thread.setDaemon(true);
      thread.start();
    }
  }

  private static URL locationOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  private static String run(String option, String ending) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Path jar = Path.of(locationOf(Server.class).toURI());
    String classes = jar + ":" + Path.of(locationOf(Program.class).toURI());
    Process process =
        new ProcessBuilder(
                java, "-Xcheck:jni", option, "-cp", classes, Program.class.getName(), ending)
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, process.waitFor(), output);
    return output;
  }

  @Test
  void theJvmEndsCleanlyAndLeavesNoFile(@TempDir Path folder) throws Exception {
    assertEquals("", run("-Dinlay.tmpdir=" + folder, "return"));
    assertEquals("", run("-Dinlay.tmpdir=" + folder, "exit"));
    assertArrayEquals(new String[0], folder.toFile().list());
  }

  @Test
  void aMissingNativeLibraryIsAStartException() throws Exception {
    String output = run("-Dos.arch=sparc", "return");
    assertTrue(output.startsWith("cannot load Inlay's native library for linux-sparc"), output);
  }

  @Test
  void anotherClassLoaderCanLoadItToo() throws Exception {
    try (Server own = Server.start();
        var loader = new URLClassLoader(new URL[] {locationOf(Server.class)}, null)) {
      Class<?> type = loader.loadClass("inlay.Server");
      Object other = type.getMethod("start").invoke(null);
      assertTrue((int) type.getMethod("port").invoke(other) > 0);
      type.getMethod("close").invoke(other);
      assertEquals("PONG", own.call("PING").asString());
    }
  }
}
