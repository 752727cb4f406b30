"""The versions of the soak's model, and their right answers. Run it to save them."""

from hashlib import sha256

KEY = "multiplier"
VERSIONS = range(4)
# A worker that kept its replaced models would show it in its memory.
BALLAST_BYTES = 2 * 2**20


def factor_of(version: int) -> int:
    return version + 2


def digest_of(photo: bytes | None) -> str | None:
    if photo is None:
        return None
    return sha256(photo).hexdigest()


def save_versions() -> None:
    from great_ai import promote_model, save_model

    for version in VERSIONS:
        save_model({"factor": factor_of(version), "ballast": b"x" * BALLAST_BYTES}, KEY)
    promote_model(KEY, VERSIONS[0])


if __name__ == "__main__":
    save_versions()
