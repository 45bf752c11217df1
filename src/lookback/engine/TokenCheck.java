import java.lang.reflect.Field;
import java.security.MessageDigest;
import java.util.concurrent.atomic.AtomicInteger;
import javax.security.sasl.AuthenticationException;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;

/** Locks the Thrift port with the token that Spark Connect takes from the environment. */
public class TokenCheck implements PasswdAuthenticationProvider {
    // When two sessions close at once, Hive may try to register its own functions. That needs a jar which Spark does
    // not ship, and ends the connection. Spark uses none of them, so before the first session this marks them as done.
    static {
        try {
            Class hive = Class.forName("org.apache.hadoop.hive.ql.metadata.Hive");
            Field state = hive.getDeclaredField("didRegisterAllFuncs"), done = hive.getDeclaredField("REG_FUNCS_DONE");
            state.setAccessible(true);
            done.setAccessible(true);
            ((AtomicInteger) state.get(null)).set(done.getInt(null));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    public void Authenticate(String user, String password) throws AuthenticationException {
        String token = System.getenv("SPARK_CONNECT_AUTHENTICATE_TOKEN");
        if (!MessageDigest.isEqual(token.getBytes(), password.getBytes())) {
            throw new AuthenticationException("This is not the token of the engine's workspace");
        }
    }
}
