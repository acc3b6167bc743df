<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>sparklog</groupId>
  <artifactId>test-s3a</artifactId>
  <version>1</version>
  <description>Hadoop's connector for S3. Its version must be that of the Hadoop inside pyspark.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-aws</artifactId>
      <version>3.5.0</version>
    </dependency>
  </dependencies>
</project>
