<?xml version="1.0" encoding="UTF-8"?>
<!-- Describes the jar to those who depend on it. The script `package` builds it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>inlay</groupId>
  <artifactId>inlay</artifactId>
  <version>0.1.0</version>
  <name>Inlay</name>
  <description>A Redis-compatible server inside your process</description>
  <licenses>
    <license>
      <name>MIT</name>
    </license>
  </licenses>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <version>5.9.2</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
