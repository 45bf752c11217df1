import java.security.MessageDigest;
import javax.security.sasl.AuthenticationException;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;

/** Locks the Thrift port with the token that Spark Connect takes from the environment. */
public class TokenCheck implements PasswdAuthenticationProvider {
    public void Authenticate(String user, String password) throws AuthenticationException {
        String token = System.getenv("SPARK_CONNECT_AUTHENTICATE_TOKEN");
        if (!MessageDigest.isEqual(token.getBytes(), password.getBytes())) {
            throw new AuthenticationException("This is not the token of the engine's workspace");
        }
    }
}
