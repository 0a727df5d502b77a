from prospicio_cli.cli.app import main

main()
