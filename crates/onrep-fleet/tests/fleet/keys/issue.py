"""Writes the other files here: public keys, and in pyjwt.txt a ticket that PyJWT signed with each.

The private keys are never written. Run this in its own folder, with `pyjwt[crypto]` installed.
"""

from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ISSUED = 1_800_000_000
SECRET = "only for tests, and known to everyone"
KEYS = {
    "secret": ("HS256", SECRET),
    "ed25519": ("EdDSA", ed25519.Ed25519PrivateKey.generate()),
    "p256": ("ES256", ec.generate_private_key(ec.SECP256R1())),
    "rsa": ("RS256", rsa.generate_private_key(65537, 2048)),
}


def write_public(name, key, form=PublicFormat.SubjectPublicKeyInfo):
    Path(f"{name}.pub.pem").write_bytes(key.public_key().public_bytes(Encoding.PEM, form))


Path("secret.txt").write_text(SECRET + "\n")
write_public("rsa.pkcs1", KEYS["rsa"][1], PublicFormat.PKCS1)
# These two have to be refused.
write_public("rsa1024", rsa.generate_private_key(65537, 1024))
write_public("secp256k1", ec.generate_private_key(ec.SECP256K1()))

with open("pyjwt.txt", "w") as out:
    for kid, (algorithm, key) in KEYS.items():
        if kid != "secret":
            write_public(kid, key)
        claims = {"sub": str(2**64 - 1), "aud": "eu-7", "iat": ISSUED, "exp": ISSUED + 60, "jti": kid}
        claims |= {"name": "Zoë", "party": [1, 2]}
        print(kid, jwt.encode(claims, jwt.Key.load(key, algorithm), algorithm, headers={"kid": kid}), file=out)
