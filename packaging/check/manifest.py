"""Checks a manifest against the Kubernetes client's models of the API. It needs no cluster."""

import json
import sys
from types import SimpleNamespace

import kubernetes.client
import yaml  # type: ignore[import]


def main(file: str) -> None:
    api = kubernetes.client.ApiClient()
    with open(file, encoding="utf-8") as text:
        for written in yaml.safe_load_all(text):
            model = written["apiVersion"].split("/")[-1].capitalize() + written["kind"]
            # Reading refuses a missing field, drops an unknown one and converts a mistyped one.
            read = api.deserialize(SimpleNamespace(data=json.dumps(written)), model)
            understood = api.sanitize_for_serialization(read)
            if understood != written:
                sys.exit(f"{file}: the {model} is read as\n{yaml.safe_dump(understood)}")


if __name__ == "__main__":
    main(sys.argv[1])
