from bancada.cli import main

main()
