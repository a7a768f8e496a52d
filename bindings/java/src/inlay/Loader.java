package inlay;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Loads the native libraries that the jar holds. */
final class Loader {
  private static final String GLUE = "libinlay-jni.so";
  private static final List<String> FILES = List.of(GLUE, "libinlay-c.so.0");

  private static boolean loaded;

  private Loader() {}

  static synchronized void load() {
    if (loaded) return;
    String cpu = System.getProperty("os.arch").replace("amd64", "x64").replace("aarch64", "arm64");
    String target = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + cpu;
    try {
      unpackAndLoad(target);
    } catch (IOException | UnsatisfiedLinkError cause) {
      var failure =
          new StartException("cannot load Inlay's native library for " + target + ": " + cause);
      failure.initCause(cause);
      throw failure;
    }
    loaded = true;
  }

  // The folder is new and only this user's, so nobody can swap a file before it is loaded.
  private static void unpackAndLoad(String target) throws IOException {
    String parent = System.getProperty("inlay.tmpdir", System.getProperty("java.io.tmpdir"));
    Path folder = Files.createTempDirectory(Path.of(parent), "inlay-").toAbsolutePath();
    try {
      for (String name : FILES) {
        try (InputStream file = Loader.class.getResourceAsStream("native/" + target + "/" + name)) {
          if (file == null) throw new FileNotFoundException("the jar has no " + name + " for it");
          Files.copy(file, folder.resolve(name));
        }
      }
      System.load(folder.resolve(GLUE).toString());
    } finally {
      for (String name : FILES) Files.deleteIfExists(folder.resolve(name));
      Files.delete(folder);
    }
  }
}
