from inscope.cli import main

main()
