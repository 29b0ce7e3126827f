# `why` against the real loader, on the software of the other groups.
# shellcheck source=/dev/null
. tests/real/setup/main.sh
# shellcheck source=/dev/null
. tests/real/setup/frameworks.sh
