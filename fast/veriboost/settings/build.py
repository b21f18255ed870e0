"""The answers to what scripts ask about xgboost's build."""

_FEATURES = ("CUDA", "NCCL", "DLOPEN_NCCL", "RMM", "FEDERATED", "OPENMP")


def build_info() -> dict[str, bool]:
    """Return xgboost's flags for what a build can use. The engine has only its own threads."""
    return {f"USE_{name}": False for name in _FEATURES} | {"USE_THREADPOOL": True, "DEBUG": False}
