from pawnbridge.cli.main import main

main()
