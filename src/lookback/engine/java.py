"""Finding Java and Spark, and compiling the Thrift server's token check."""

import os
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

from lookback.errors import LookbackError

MINIMUM_JAVA = 17
HOW_TO_GET_JAVA = (
    "Install it with `apt install openjdk-17-jre-headless` (Debian, Ubuntu), `brew install openjdk@17` (macOS) or "
    "`conda install -c conda-forge openjdk=17`, or set JAVA_HOME to a copy that you have."
)


def find_java() -> str:
    """The `java` that spark-submit will use, checked to be new enough."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if java is None:
        where = f"JAVA_HOME ({home}) holds none" if home else "there is none on the PATH"
        raise LookbackError(f"Spark needs Java {MINIMUM_JAVA} or later, and {where}. {HOW_TO_GET_JAVA}")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)[^"]*"', banner)
    if version is None or int(version[1]) < MINIMUM_JAVA:
        found = f"is {version[0]}" if version else "does not run"
        raise LookbackError(f"Spark needs Java {MINIMUM_JAVA} or later, and {java} {found}. {HOW_TO_GET_JAVA}")
    return java


def spark_home() -> Path:
    from importlib.metadata import distribution  # importing pyspark itself takes a second

    return Path(str(distribution("pyspark").locate_file("pyspark")))


def classpath(*prefixes: str) -> str:
    """Those of Spark's jars whose names start so."""
    return os.pathsep.join(str(jar) for prefix in prefixes for jar in (spark_home() / "jars").glob(f"{prefix}*.jar"))


def compile_token_check(java: str, classes: Path) -> None:
    """Compile with the Janino among Spark's jars, so that a runtime without javac is enough."""
    source = str(files(__package__) / "TokenCheck.java")
    if (classes / "TokenCheck.class").exists() and Path(source).stat().st_mtime < classes.stat().st_mtime:
        return
    shutil.rmtree(classes, ignore_errors=True)
    classes.mkdir()
    jars = classpath("janino", "commons-compiler", "spark-hive-thrift")
    compiler = "org.codehaus.commons.compiler.samples.CompilerDemo"
    subprocess.run([java, "-cp", jars, compiler, "-classpath", jars, "-d", classes, source], check=True)


if __name__ == "__main__":  # the Makefile's check, which runs before anything is installed
    try:
        find_java()
    except LookbackError as error:
        raise SystemExit(f"Error: {error}") from None
