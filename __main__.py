from vibzip.host.cli import console

console()
