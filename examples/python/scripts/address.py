"""Checks an e-mail address. It has a bug: a domain that ends in a dot raises an error."""


def is_valid(address: str) -> bool:
    user, at, domain = address.partition("@")
    if not at or not user or "." not in domain:
        return False
    if domain.startswith(".") or ".." in domain:
        return False
    ending = domain[domain.rindex(".") + 1 :]
    return ending[0] != "-"
