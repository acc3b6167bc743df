import java.io.File;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.client.HdfsAdmin;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Two NameNodes, a DataNode and YARN in one JVM, set up by the site files on the class path.
 * It takes a command on each line of its input, with tabs between the words, and stops at the input's end.
 */
public class Cluster {
    private static final StateChangeRequestInfo BY_HAND = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
    private static final NameNode[] nameNodes = new NameNode[2];
    private static int active = 0;

    public static void main(String[] arguments) {
        try {
            DefaultMetricsSystem.setMiniClusterMode(true);
            startHdfs();
            start(new ResourceManager());
            start(new NodeManager());
            System.out.println("answer 0");
            for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
                System.out.println("answer " + obey(input.nextLine().split("\t")));
            }
        } catch (Throwable error) {
            error.printStackTrace();
        }
        // The servers' own threads would keep the JVM alive.
        Runtime.getRuntime().halt(0);
    }

    private static void startHdfs() throws Exception {
        NameNode.format(nameNodeSettings(0));
        Path formatted = new Path(nameNodeSettings(0).get("dfs.namenode.name.dir"));
        File copy = new File(new Path(nameNodeSettings(1).get("dfs.namenode.name.dir")).toUri());
        FileUtil.copy(FileSystem.getLocal(new Configuration()), formatted, copy, false, new Configuration());
        for (int number = 0; number < nameNodes.length; number++) {
            nameNodes[number] = new NameNode(nameNodeSettings(number));
        }
        nameNodes[active].getRpcServer().transitionToActive(BY_HAND);
        DataNode dataNode = DataNode.createDataNode(null, new HdfsConfiguration());
        while (!dataNode.isDatanodeFullyStarted(true)) {
            Thread.sleep(50);
        }
    }

    private static Configuration nameNodeSettings(int number) {
        Configuration settings = new HdfsConfiguration();
        settings.set("dfs.ha.namenode.id", "nn" + (number + 1));
        return settings;
    }

    private static void start(Service service) {
        service.init(new YarnConfiguration());
        service.start();
    }

    /** `failover SECONDS`, `encrypt FOLDER`, `hold PATH LOCAL_FILE` (left open), or what `hadoop fs` takes. */
    private static int obey(String[] words) throws Exception {
        Configuration settings = new HdfsConfiguration();
        switch (words[0]) {
            case "failover":
                nameNodes[active].getRpcServer().transitionToStandby(BY_HAND);
                // Meanwhile there is no active NameNode.
                Thread.sleep(1000 * Integer.parseInt(words[1]));
                active = 1 - active;
                nameNodes[active].getRpcServer().transitionToActive(BY_HAND);
                return 0;
            case "encrypt":
                KeyProvider keys = nameNodes[active].getNamesystem().getProvider();
                keys.createKey("zone", KeyProvider.options(settings));
                keys.flush();
                new HdfsAdmin(FileSystem.getDefaultUri(settings), settings).createEncryptionZone(new Path(words[1]), "zone");
                return 0;
            case "hold":
                FSDataOutputStream open = FileSystem.get(settings).create(new Path(words[1]));
                Files.copy(Paths.get(words[2]), open);
                open.hflush();
                return 0;
            default:
                return ToolRunner.run(settings, new FsShell(), words);
        }
    }
}
