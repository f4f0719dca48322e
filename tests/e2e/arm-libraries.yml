# What an Arm Linux has besides its C library, for the tests under QEMU.
name: arm-libraries
channels: [conda-forge, nodefaults]
dependencies:
  - libstdcxx
  - openssl=3
