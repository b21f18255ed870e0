#!/bin/sh
# Install Python and xgboost for Windows in the folder $1, and record each release under Wine.
# It needs `wine` and `micromamba`, and two processors.
set -eu
here=$(dirname "$0")
export WINEPREFIX="$1/prefix" WINEDEBUG=-all
# Take Microsoft's libraries and not Wine's. Importing xgboost crashes in Wine's wbemprox.
export WINEDLLOVERRIDES="ucrtbase,vcomp140,msvcp140,vcruntime140,vcruntime140_1=n,b;wbemprox,winedbg.exe=d"
unset OMP_NUM_THREADS

[ -d "$1/python" ] || micromamba create --yes --quiet --prefix "$1/python" --platform win-64 \
    --channel conda-forge python=3.12 ucrt vc14_runtime vcomp14
wine winecfg -v win10
for release in 3.2.0 3.4.1 3.5.0; do
    uv pip install --quiet --python-platform windows --python-version 3.12 --only-binary :all: \
        --target "$1/$release" "xgboost==$release"
    # Python fails to start under Wine unless its streams are pipes or devices.
    output=$(PYTHONPATH="Z:$1/$release;$here/.." wine "$1/python/python.exe" \
        "$here/record_windows.py" </dev/null 2>&1) || { echo "$output"; exit 1; }
done
