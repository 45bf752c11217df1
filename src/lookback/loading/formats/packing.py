"""Getting at the content of a file: through its compression, out of an archive or a pipe, and as text."""

import codecs
import io
import shutil
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import charset_normalizer

from lookback.errors import LookbackError

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
ARCHIVES = (".7z", ".zip")
SIGNATURES = {
    b"\x1f\x8b": ".gz",
    b"BZh": ".bz2",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"7z\xbc\xaf": ".7z",
    b"PK\x03\x04": ".zip",
    b"PAR1": ".parquet",
}
SAMPLE_BYTES = 2**22
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is right, as nearly any bytes fit the last


def format_of(path: Path) -> str:
    """The suffix, in lower case and from before that of any compression."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in CODECS else suffix


def open_bytes(path: Path) -> io.BufferedReader:
    if not (codec := CODECS.get(path.suffix.lower())):
        return path.open("rb")
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(path, compression=codec))


def start_of(path: Path, size: int) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(size)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    if encoding is None:
        sample = start_of(path, SAMPLE_BYTES)
        if len(sample) == SAMPLE_BYTES and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            sample = sample.rpartition(b"\n")[0]  # so that it ends with a whole character
        matches = charset_normalizer.from_bytes(sample, threshold=1, cp_isolation=ENCODINGS)
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default="utf-8")
    try:
        with io.TextIOWrapper(open_bytes(path), encoding) as text:
            yield text
    except (UnicodeError, LookupError) as error:
        raise LookbackError(f"{path} is not {encoding} text. Save it as UTF-8 CSV, or name its --encoding.") from error


def extract(archive: Path, folder: Path) -> None:
    import py7zr

    try:
        if archive.suffix.lower() == ".7z":
            py7zr.unpack_7zarchive(archive, folder)
        else:
            shutil.unpack_archive(archive, folder, "zip")
    except (py7zr.exceptions.ArchiveError, py7zr.PasswordRequired, zipfile.BadZipFile, OSError, RuntimeError) as error:
        raise LookbackError(f"{archive} cannot be unpacked ({error}). Download it again.") from error


def with_pipes_saved(paths: Sequence[Path], scratch: Path) -> list[Path]:
    """`-` is standard input. It and any other pipe can be read only once, so each becomes a file in `scratch`."""
    return [
        _saved(path, scratch / str(i)) if str(path) == "-" or path.is_fifo() else path for i, path in enumerate(paths)
    ]


def _saved(pipe: Path, folder: Path) -> Path:
    if str(pipe) == "-" and sys.stdin.isatty():
        raise LookbackError("`-` reads standard input, and nothing is piped in. Name a file, or pipe one in.")
    folder.mkdir()
    file = folder / "stdin"
    with nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb") as source, file.open("wb") as copy:
        shutil.copyfileobj(source, copy)

    # A pipe has no suffix to give its format.
    start = start_of(file, max(map(len, SIGNATURES)))
    suffix = next((suffix for signature, suffix in SIGNATURES.items() if start.startswith(signature)), "")
    if suffix == ".zip" and zipfile.is_zipfile(file) and zipfile.Path(file, "xl/workbook.xml").exists():
        suffix = ".xlsx"
    file = file.rename(file.with_suffix(suffix))
    try:
        is_json = b"".join(start_of(file, 1024).split()).removeprefix(b"\xef\xbb\xbf").startswith((b"{", b"[{"))
    except OSError as error:
        raise LookbackError(f"What was piped in cannot be unpacked ({error}). Export it again.") from error
    return file.rename(file.with_suffix(f".json{suffix}")) if is_json else file
