#!/bin/sh
# venv.sh FOLDER REQUIREMENTS makes a Python environment, unless it is already up to date.
set -eu
folder=$1
requirements=$2

if cmp -s "$requirements" "$folder/requirements.txt"; then exit 0; fi
echo "Installing $requirements into $folder"
python3 -m venv "$folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
cp "$requirements" "$folder/requirements.txt"
